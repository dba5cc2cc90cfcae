import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

Pressable {
    id: tile

    required property var entry

    Layout.fillWidth: true
    Layout.preferredWidth: 1
    horizontalPadding: Theme.l
    verticalPadding: Theme.m
    text: entry.label
    Accessible.name: `${text}: ${entry.value}, ${entry.more}`

    background: Rectangle {
        radius: Theme.cardRadius
        color: Theme.surface
        border.color: tile.hovered ? Theme.outline : Theme.divider

        FocusRing {
            visible: tile.visualFocus
            radius: Theme.cardRadius + 3
        }
    }
    contentItem: ColumnLayout {
        spacing: 0

        Caption {
            text: tile.text
            Accessible.ignored: true
        }
        Plain {
            Layout.fillWidth: true
            Layout.preferredHeight: 40
            text: tile.entry.value
            size: Theme.amount
            strong: true
            fontSizeMode: Text.HorizontalFit
            minimumPixelSize: Theme.body
            verticalAlignment: Text.AlignVCenter
            color: Theme.tone(tile.entry.tone)
            Accessible.ignored: true
        }
        Caption {
            text: tile.entry.more
            font.weight: Font.Normal
            Accessible.ignored: true
        }
    }
}
