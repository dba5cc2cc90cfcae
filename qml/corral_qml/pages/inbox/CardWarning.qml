pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../../controls"

Notice {
    id: warning
    required property var modelData
    text: modelData.text
    tone: modelData.tone

    Loader {
        Layout.fillWidth: true
        visible: active
        active: warning.modelData.compare.text !== ""
        sourceComponent: ColumnLayout {
            spacing: 0

            Caption {
                text: qsTr("The one paid before")
            }
            Address {
                value: warning.modelData.compare
                what: qsTr("The address paid before")
            }
        }
    }
}
