import QtQuick
import QtQuick.Layouts
import ".."

// Where to send money: a QR code beside the whole address.
RowLayout {
    id: receive

    required property var address
    required property string what
    default property alias extras: column.data

    spacing: Theme.l

    Image {
        Layout.preferredWidth: 148
        Layout.preferredHeight: 148
        Layout.alignment: Qt.AlignTop
        source: receive.address.link ? `image://qr/${receive.address.link}` : ""
        smooth: false
        Accessible.role: Accessible.Graphic
        Accessible.name: qsTr("QR code of %1").arg(receive.what)

        Rectangle {
            anchors.fill: parent
            color: "transparent"
            border.color: Theme.divider
        }
    }
    ColumnLayout {
        id: column
        spacing: Theme.s

        Caption {
            text: receive.what
        }
        Address {
            value: receive.address
            what: receive.what
        }
    }
}
