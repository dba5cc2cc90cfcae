pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import "../.."
import "../../controls"

// How asking the daemon goes, for a `tabs.base.Tab`.
ColumnLayout {
    id: reading

    required property var view

    visible: !view.loaded || view.trouble !== ""

    Notice {
        text: reading.view.trouble
        detail: reading.view.troubleDetail
    }
    RowLayout {
        visible: reading.view.trouble === ""
        spacing: Theme.s

        Spinner {}
        Paragraph {
            text: qsTr("Asking the agent")
        }
    }
}
